"""The sizes past which input is refused."""

from cisbop.errors import LimitError

PIXELS = 300_000_000
FILE_BYTES = 1_000_000_000
UPLOAD_BYTES = 100_000_000
JPEG_SIDE = 65_500
RESULTS = 10_000
TREE_DEPTH = 8
TREE_LEAVES = 64
EXAMPLES = 64
ROUNDS = 1_000
SHOWN = 64
CONDITIONS = 64
TEXT_CHARACTERS = 1_000
KEY_CHARACTERS = 256
METADATA_BYTES = 16_384
MATRIX_PICTURES = 20_000
METRIC_PICTURES = 20_000


def check(amount: int, limit: int, unit: str) -> None:
    """Refuse `amount` if it is past `limit`, as in ``check(n, RESULTS, "results")``."""
    if amount > limit:
        raise LimitError(f"{amount:,} is past the limit of {limit:,} {unit}")
