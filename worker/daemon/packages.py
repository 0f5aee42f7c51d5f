"""Prints, as JSON, this Python and the versions of its packages, and the folders that hold them.

Versions are read from the names of the packages' metadata, since opening each takes long on NFS.
"""

import os
import sys

if __name__ == "__main__":
    # With -c, a file in the working directory would be imported in place of a library.
    sys.path[:] = filter(None, sys.path)
    import json

    packages = {}
    folders = [folder for folder in sys.path if os.path.isdir(folder)]
    for folder in reversed(folders):
        for entry in os.listdir(folder):
            stem, ending = os.path.splitext(entry)
            name, _, version = stem.partition("-")
            if ending in (".dist-info", ".egg-info", ".egg") and version:
                packages[name.lower().replace("_", "-")] = version.partition("-py")[0]
    found = {
        "python": sys.version.split()[0],
        "executable": sys.executable,
        "packages": dict(sorted(packages.items())),
    }
    print(json.dumps({"found": found, "folders": folders}))
