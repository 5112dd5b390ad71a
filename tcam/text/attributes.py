"""The descriptions of pictures by which the encoder tells colours apart. Every bank has these."""

from tcam.text.english import with_article

Choices = dict[str, list[str]]  # the words for an attribute, each with descriptions of pictures that show it

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "grey", "white")

UPPER_COLOURS: Choices = {
    colour: [f"a person in {with_article(colour)} {garment}" for garment in ("shirt", "jacket", "top")]
    for colour in COLOURS
}
LOWER_COLOURS: Choices = {colour: [f"a person wearing {colour} trousers"] for colour in COLOURS}
PAINTS: Choices = {colour: [f"{with_article(colour)} car"] for colour in COLOURS}
PAINTS["grey"].append("a silver car")
EMPTY_HANDED: Choices = {text: [text] for text in ("a person", "a person walking", "a person with empty hands")}
