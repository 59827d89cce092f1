"""What a model or a score holds, as figures, pages and pictures."""

import os

from aar.files.caches import can_write, fallback_cache, home

# With no home folder, matplotlib would complain and list the fonts afresh in every run.
if not can_write(home()) and (_folder := fallback_cache()):
    os.environ.setdefault("MPLCONFIGDIR", str(_folder / "matplotlib"))
