"""A program on a pseudo-terminal, as a person would run it."""

import contextlib
import os
import select
import subprocess
import termios

from harness.waiting import eventually


class Terminal:
    def __init__(self, *command, **variables):
        self.keys, screen = os.openpty()
        termios.tcsetwinsize(screen, (50, 200))
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            env=inherited | {"TERM": "xterm", "LC_ALL": "C.UTF-8"} | variables,
        )
        os.close(screen)
        self.shown = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keys)

    def text(self):
        # Reading fails once the program has ended and all is read.
        with contextlib.suppress(OSError):
            while select.select([self.keys], [], [], 0)[0] and (more := os.read(self.keys, 65536)):
                self.shown += more
        return self.shown.decode(errors="replace")

    def expect(self, wanted):
        """Waits for the text, and returns all that was shown since the last call."""

        def shows():
            assert wanted in self.text(), self.text()
            return True

        eventually(shows)
        text, self.shown = self.text(), b""
        return text

    def type(self, keys):
        os.write(self.keys, keys.encode())
