from tests.study.small import pristine, study  # noqa: F401
