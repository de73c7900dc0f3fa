"""`python -m tropo_studio` is `tropo`."""

import sys

from tropo_studio.launcher import main

sys.exit(main())
