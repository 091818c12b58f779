"""When a process has enough searching to do for the compiled kernels to pay.

Loading Numba takes several times as long as a whole `cisbop search`, so a process starts out on
NumPy. Both give the same results.
"""

_PAYS_FROM_ROWS = 50_000
_rows_searched = 0


def use_kernels(rows: int) -> bool:
    """Count a search over `rows` rows, and say whether the earlier ones justify the kernels."""
    global _rows_searched
    _rows_searched += rows
    return _rows_searched - rows >= _PAYS_FROM_ROWS


def expect_many_searches() -> None:
    """Use the kernels from now on."""
    use_kernels(_PAYS_FROM_ROWS)
