"""The words that follow the frames, the same for every video-language model."""

from string import ascii_uppercase as LETTERS
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from permanence.models.interface import Context, Question

TEMPLATE = (
    "These are {frames} frames of one video, in order, about {seconds:.2g} seconds apart. {prompt}\n"
    "Question: {question}\n"
    "Choices:\n{options}\n"
    "Answer with the letter."
)


def worded(context: "Context", row: int, question: "Question") -> str:
    return TEMPLATE.format(
        frames=context.frames.shape[1],
        seconds=1 / context.fps,
        prompt=context.prompt[row],
        question=question.text,
        options="\n".join(f"{LETTERS[place]}. {option}" for place, option in enumerate(question.options)),
    )
