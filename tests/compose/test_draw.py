import re

from stretto.compose.bundle import load
from stretto.compose.draw import draw


def arrows(steps, base=None):
    """Each arrow of the chart, with labels in place of identifiers."""
    chart = draw(load({"name": "start", "steps": steps}, base=base))
    labels = dict(re.findall(r'(n\d+) ?[\[({]+"(.*)"', chart))
    found = re.findall(r'(n\d+) (-\.?->)(?:\|"(.*)"\|)? (n\d+)', chart)
    return {f"{labels[a]} {arrow}{on} {labels[b]}" for a, arrow, on, b in found}


def test_branches_meet_again():
    steps = [{"if": "ok", "then": {"parallel": [{"skill": "a"}, {"skill": "b", "as": "c"}]}}]
    assert arrows(steps) == {
        "start --> if",
        "if -->ok parallel",
        "parallel --> a",
        "parallel --> b → c",
        "a --> join",
        "b → c --> join",
        "join --> end",
        "if -->else end",
    }


def test_a_loop_points_back_and_a_fallback_goes_on():
    steps = {"while": "ok", "do": {"skill": "a", "undo": {"skill": "b"}}, "fallback": {"sleep": 1}}
    assert arrows(steps) == {
        "start --> while ok",
        "while ok -->true a",
        "a --> while ok",
        "a -.->undo b",
        "while ok -->false end",
        "steps -.->fallback sleep 1",
        "sleep 1 --> end",
    }


def test_a_dag_follows_its_needs_and_a_call_its_file(write):
    folder = write("steps: {fail: stop}", "child.yaml").parent
    steps = {"dag": [{"skill": "b", "needs": "a"}, {"skill": "a", "undo": {"call": "child"}}]}
    assert arrows(steps, folder) == {
        "start --> dag",
        "dag --> a",
        "a --> b",
        "a -.->undo call child",
        "call child -.->calls child",
        "child --> fail stop",
        "b --> join",
        "join --> end",
    }


def test_a_label_stays_text():
    text = '"] <b>`a`</b> %%{init}%% **b** _c_ #35; | $$x$$ fa:fa-ban 世界'
    chart = draw(load({"steps": {"fail": text}}, base=None))
    [label] = re.findall(r'\(\["fail (.*)"\]\)', chart)
    assert not set(re.sub(r"#\d+;", "", label)) & set('"<>`%*_#|$:[]{}')
    assert re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) == text
