"""A reader of a report that did not fit, which may ask for its own side files and for nothing else."""

import re
from urllib.parse import urljoin

from tests.browser.reader import Reader


class CutReader(Reader):
    def __init__(self, browser, url, **options):
        self.requests, self._folder = [], urljoin(url, ".")
        super().__init__(browser, url, **options)

    def _check_request(self, request):
        if re.fullmatch(re.escape(self._folder) + r"[^/]+_more/pv-[0-9a-f]{20}\.js", request.url):
            self.requests.append(request.url)
        else:
            super()._check_request(request)

    @property
    def failures(self):
        """The browser itself logs each file that is not there."""
        return [problem for problem in self.problems if problem.startswith("Failed to load resource")]

    def close(self):
        assert len(self.failures) <= len(self.requests)
        self.problems[:] = [problem for problem in self.problems if problem not in self.failures]
        super().close()
