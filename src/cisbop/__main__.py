"""``python -m cisbop`` is the command ``cisbop``."""

from cisbop.cli import main

main()
