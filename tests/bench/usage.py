"""Times the reading of a 200 MB transcript. Run it with `python -m tests.bench.usage`."""

import json
import os
import resource
import tempfile
import time
from contextlib import closing
from pathlib import Path

from compass.agent import state
from compass.agent.usage.claude import READER
from compass.agent.usage.counting import Count
from compass.agent.usage.ledger import Ledger

RESULT = json.dumps({"type": "user", "message": {"content": "A line of a file.\n" * 400}}) + "\n"


def grow(transcript, first, requests):
    with transcript.open("a") as file:
        for number in range(first, first + requests):
            usage = {"input_tokens": 5, "output_tokens": 100}
            message = {"id": f"msg_{number}", "model": "m", "content": "A word. " * 100, "usage": usage}
            file.write((json.dumps({"type": "assistant", "message": message}) + "\n") * 2 + RESULT)


with tempfile.TemporaryDirectory() as home:
    os.environ["HOME"] = home
    state.folder().mkdir()
    transcript, written = Path(home, "transcript.jsonl"), 0
    for requests in (10, 21_000, 10):
        grow(transcript, written, requests)
        written, began = written + requests, time.process_time()
        with closing(Ledger()) as ledger, ledger.writing():
            conversation = ledger.conversation("one", 0)
            conversation.transcript = str(transcript)
            Count(ledger, READER, conversation).read("one")
            ledger.save(conversation, "seat")
        assert conversation.counted["m"].output == 100 * written
        seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"{transcript.stat().st_size / 1e6:.0f} MB, {requests} new requests: {seconds:.3f} s of CPU, peak {peak} kB"
        )
