"""Cut each visitor's requests into sessions at every long pause. `order_by` hands reduce the times in order.

minimr run examples/sessions.py examples/data/access.log -p pause_minutes=30
"""

import re
from datetime import datetime, timedelta

import minimr

VISIT = re.compile(r"(\S+) \S+ \S+ \[(.+?)\]")


def visits(path, line):
    if match := VISIT.match(line):
        yield match[1], datetime.strptime(match[2], "%d/%b/%Y:%H:%M:%S %z")


def job(pause_minutes: float = 30):
    pause = timedelta(minutes=pause_minutes)

    def sessions(visitor, times):
        start = end = times[0]
        requests = 0
        for time in times:
            if time - end > pause:
                yield visitor, (start, end, requests)
                start, requests = time, 0
            end = time
            requests += 1
        yield visitor, (start, end, requests)

    return minimr.Job(visits, sessions, order_by=lambda time: time)
