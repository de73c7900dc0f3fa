"""A fresh Studio for each test, without copying and indexing the kernel each time.

A copy has new file stamps and a hard link changes them, but moving a folder keeps those of its
files. So the big folders, which few tests change, are moved into a test's Studio and back out. The
test has real files to itself, and a folder that it changed in any way is never used again.
"""

import os
import shutil
import time

from harness import StudioFolder

LENT = (".tropo", ".agents", ".claude")


def stamps(folder):
    """Whatever is done to a file, to its mode or to its links moves its ctime."""
    status = os.lstat(folder)
    found, unread = {"": (status.st_ino, status.st_mode)}, [folder]
    while unread:
        with os.scandir(unread.pop()) as items:
            for item in items:
                status = item.stat(follow_symlinks=False)
                found[item.path] = (status.st_ino, status.st_ctime_ns, status.st_size)
                if item.is_dir(follow_symlinks=False):
                    unread.append(item.path)
    return found


class Lender:
    def __init__(self, pristine, spare):
        self.pristine, self.spare = pristine, spare
        self.as_lent = {}
        shutil.copytree(pristine, spare, ignore=self._lent_in(pristine))

    def lend(self, root):
        self._replace_what_is_gone()
        shutil.copytree(self.spare, root, ignore=self._lent_in(self.spare))
        for name in LENT:
            (self.spare / name).rename(root / name)
        self.as_lent[root] = {name: stamps(root / name) for name in LENT}
        return StudioFolder(root)

    def take_back(self, root):
        for name, as_lent in self.as_lent.pop(root).items():
            try:
                if stamps(root / name) == as_lent:
                    (root / name).rename(self.spare / name)
            except OSError:
                continue  # the test moved, removed or locked it

    def _replace_what_is_gone(self):
        gone = [name for name in LENT if not (self.spare / name).exists()]
        for name in gone:
            shutil.copytree(self.pristine / name, self.spare / name)
        if gone:
            time.sleep(0.025)  # the index keeps no stamp of a fresher file
            StudioFolder(self.spare).run("query")

    @staticmethod
    def _lent_in(root):
        return lambda folder, names: LENT if folder == str(root) else ()
