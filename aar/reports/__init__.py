"""What a model or a score holds, as figures, pages and pictures."""

import os

from aar.files.caches import fallback_cache, user_cache

# With no home folder, matplotlib would complain and list the fonts afresh in every run.
if not user_cache() and (_folder := fallback_cache()):
    os.environ.setdefault("MPLCONFIGDIR", str(_folder / "matplotlib"))
