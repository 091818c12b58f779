from tests.browser import browser, open_page, page  # noqa: F401
from tests.study.small import pristine, study  # noqa: F401
