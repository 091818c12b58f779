from tests.tiny_models import _tiny_cache, tiny_models  # noqa: F401
