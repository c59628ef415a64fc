# SPDX-License-Identifier: Apache-2.0
"""Prints the ranks and steps that Holistic Trace Analysis finds in a window's directory."""

import sys

from hta.trace_analysis import TraceAnalysis

if __name__ == "__main__":
    analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
    print("ranks", *sorted(analysis.t.get_all_traces()), "steps", *analysis.get_profiler_steps())
