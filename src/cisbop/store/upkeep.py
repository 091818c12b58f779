"""Now in `erasure`."""

from cisbop.store.erasure import drop_cue, erase_orphans

__all__ = ["drop_cue", "erase_orphans"]
