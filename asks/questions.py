"""Validates the questions of a new ask, and the answers to them."""

from collections.abc import Sequence

from asks.schemas import NewAnswer, NewQuestion
from compass.comms.blocks import Answer, Question
from compass.core.errors import InvalidArgument
from compass.core.fence import one_line, quoted

SUBJECT_LENGTH = 80


def with_ids(given: Sequence[NewQuestion]) -> list[Question]:
    """Returns the questions, each with a distinct id: its own, or else its index."""
    questions: dict[str, Question] = {}
    for index, new in enumerate(given):
        question = Question.model_validate(new.model_dump() | {"id": new.id or str(index)})
        if question.id.casefold() in questions:
            field = f"questions[{index}].id"
            raise InvalidArgument(f"{field} is {quoted(question.id)}, like an earlier one. Make it differ.", field)
        questions[question.id.casefold()] = question
    return list(questions.values())


def subject(question: Question) -> str:
    """Returns the question's header, or else the beginning of its text."""
    text = " ".join(one_line(question.text).split())
    return question.header or (text if len(text) <= SUBJECT_LENGTH else f"{text[: SUBJECT_LENGTH - 1]}…")


def match_answers(questions: Sequence[Question], given: Sequence[NewAnswer]) -> list[Answer]:
    """Returns one answer for each question, in the order of the questions."""
    by_id = {question.id.casefold(): question for question in questions}
    answers: dict[str, Answer] = {}
    for index, new in enumerate(given):
        field = f"answers[{index}].question"
        question = by_id.get(new.question.casefold()) if new.question else dict(enumerate(questions)).get(index)
        if question is None:
            raise InvalidArgument(f"{field} should be one of {_ids(questions)}.", field)
        if question.id in answers:
            raise InvalidArgument(f"{field} answers {quoted(question.id)} a second time. Keep one.", field)
        answers[question.id] = _answer(question, new, f"answers[{index}].options")
    if missing := [question for question in questions if question.id not in answers]:
        raise InvalidArgument(f"answers lacks {_ids(missing)}. An entry with only `question` skips one.", "answers")
    return [answers[question.id] for question in questions]


def _answer(question: Question, new: NewAnswer, field: str) -> Answer:
    chosen, count = sorted(set(new.options)), len(question.options)
    if any(index not in range(count) for index in chosen):
        raise InvalidArgument(f"{field} should count from 0 among this question's {count} options.", field)
    if len(chosen) > 1 and not question.allow_multiple:
        raise InvalidArgument(f"{field} has {len(chosen)} options, and this question takes one.", field)
    labels = [question.options[index].label for index in chosen]
    return Answer(question=question.id, options=chosen, text=new.text, subject=subject(question), labels=labels)


def _ids(questions: Sequence[Question]) -> str:
    return ", ".join(quoted(question.id) for question in questions)
