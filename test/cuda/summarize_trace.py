"""Usage: summarize_trace.py TRACE.json

Lists where the GPU's time went, and fails if the trace has none of the GPU's kernels.
"""

import json
import sys
from collections import Counter
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
kernels = [event for event in events if event.get("cat") == "device_kernel"]
assert kernels, "the trace has none of the GPU's kernels"
times = Counter()
for kernel in kernels:
    times[kernel["name"][:150]] += kernel["dur"]
for name, time in times.most_common(30):
    print(f"{time:10.1f} us  {name}")
print(f"{len(kernels)} kernels took {sum(times.values()):.0f} us")
