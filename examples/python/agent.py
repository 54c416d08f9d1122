"""An agent that a Surety server governs, with only the standard library. Its calls are scripted, in place of a model's.

    surety serve --policy examples/team/billing.yaml
    export SURETY_URL=http://127.0.0.1:7431 SURETY_TOKEN=$(SURETY_URL= surety token create billing --role agent)
    python3 examples/python/agent.py
"""

import json
import os
import urllib.request
import uuid

TOOLS = {
    "find_invoice": lambda number: {"number": number, "total": 120},
    "refund": lambda amount: f"refunded {amount}",
}


def ask(path, body=None):
    """Raises on any failure, so that no tool runs without a decision."""
    headers = {
        "Authorization": "Bearer " + os.environ["SURETY_TOKEN"],
        "Content-Type": "application/json",
        "Idempotency-Key": str(uuid.uuid4()),
    }
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["SURETY_URL"] + "/v1" + path, data, headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


def call(turn, tool, **args):
    """Gives what the model is to read: the tool's result, or why it did not run."""
    decided = ask(f"/turns/{turn}/calls", {"tool": tool, "args": args})
    if decided["decision"] == "ask" and not decided["runs"]:
        review = decided["review"]
        print("waiting for the owner:", "; ".join(decided["reasons"]), flush=True)
        if ask(f"/reviews/{review}?wait=45")["status"] != "pending":
            decided = ask(f"/turns/{turn}/calls", {"tool": tool, "args": args, "review": review})
    if not decided["runs"]:
        return decided["message"]

    try:
        outcome, result = "ok", TOOLS[tool](**decided.get("args", args))
    except Exception as error:
        outcome, result = "error", str(error)
    return ask(f"/calls/{decided['call']}/result", {"outcome": outcome, "result": result}).get("result", result)


begun = ask("/turns", {"message": "Refund invoice 7"})
if "refusal" in begun:
    print(begun["refusal"]["message"])
else:
    invoice = call(begun["turn"], "find_invoice", number=7)
    answer = call(begun["turn"], "refund", amount=invoice["total"]) if isinstance(invoice, dict) else invoice
    print(ask(f"/turns/{begun['turn']}/seal", {"answer": answer})["answer"])
