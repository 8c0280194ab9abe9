import pytest

from jester_eval.data.words import words

RATINGS = "user,item,rating\na,j1,1\na,j2,2\n"


@pytest.mark.parametrize(
    "text",
    [
        'item,text\nj2,"two, too"\nj1,one\nj9,unrated\n',
        'j1,one\nj2,"two, too"\n',
        "Jokes of 2024\n\nText;Joke ID;Remarks;\none;j1;checked;\ntwo, too;j2;checked;\n",
        "key\twording\tyear\nj1\tone\t1999\nj2\ttwo, too\t2001\n",
        'movieId,title,genres\nj1,one,\nj2,"two,",too\n',
        "j1::one::\nj2::two,::too\n",
        'one\n"two, too"\n'.replace(", ", ",\n"),
    ],
)
def test_texts_are_matched_to_items(load, write, text):
    assert load(RATINGS, texts=write(text, "texts.csv")).texts == ("one", "two, too")


def test_items_without_a_text_are_counted(load, write):
    ratings = load(RATINGS, texts=write("item,text\nj2,two\n", "texts.csv"))
    assert ratings.texts == ("", "two")
    assert "1 of 2 items have no text" in ratings.notes[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,text\n1,one\n2,two\n", "like 'j1'"),
        ("item,text\nj1,one\nj1,uno\n", "line 3"),
        ("item,text\n", "no texts"),
        ("item\nj1\nj2\n", "one column"),
    ],
)
def test_texts_that_do_not_fit_are_refused(refusal, write, text, cause):
    assert cause in refusal(RATINGS, texts=write(text, "texts.csv"))


def test_words():
    assert words("It's a  DOG-eat-dog\nworld, 42 times!") == ["its", "a", "dogeatdog", "world", "times"]
    assert words("Cafe\u0301 हिन्दी \u2764\ufe0f") == ["café", "हिन्दी"]
