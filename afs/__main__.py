"""`python -m afs`, which is also what `accelerate launch -m afs` runs."""

from afs.cli import main

raise SystemExit(main())
