LOCKING = {
    "id": "lock",
    "header": "Locking",
    "text": "Row lock or advisory lock?",
    "recommended": 0,
    "options": [{"label": "Row lock", "description": "Simple"}, {"label": "Advisory lock"}],
}


def ask(client, *questions, **fields):
    return client.post("asks", {"questions": list(questions) or [LOCKING], **fields})


def answer(client, asked, text="Go ahead", **entry):
    return client.post(f"asks/{asked['id']}/answer", {"answers": [{"text": text, **entry}]})
