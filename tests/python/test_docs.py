"""The README and the docs: their examples run, and their links and targets exist."""

import re
import shutil

import pytest

import doc_examples
from doc_examples import NETWORKED, PAGES
from support import CHECKOUT


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("docs")
    doc_examples.make_sample(root / "sample").rename(root / "untouched")
    return root


@pytest.fixture
def sample(made):
    """Always at the place where it was made, which the lake records."""
    yield shutil.copytree(made / "untouched", made / "sample", symlinks=True)
    shutil.rmtree(made / "sample")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in NETWORKED and any(doc_examples.blocks(page))]
)
def test_examples_run(page, sample):
    doc_examples.run_page(page, sample)


@pytest.mark.parametrize(
    "example",
    [
        "```python\nss.open('evens')\n```",
        "```sh\nskipstone cont | cat\n```",
        "```\n$ echo a\nb\n```",
        "```python\nprint(1, 2)\n```\n```output\n... 3\n```",
        "```sh\necho a\n```\n```output\nb\n```",
    ],
)
def test_a_wrong_example_fails(tmp_path, example):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises((AssertionError, OSError)):
        doc_examples.run_page(tmp_path / "page.md", tmp_path)


def _anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_make_targets_exist(page):
    path = CHECKOUT / page
    prose = re.sub(r"```.*?```|`.*?`", "", path.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in _anchors(linked), f"{target}#{anchor}"
    targets = re.findall(r"^([\w-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    code = "".join(text for _, language, text in doc_examples.blocks(page) if language == "sh")
    assert set(re.findall(r"(?m)^(?:\w+=\S+ )*make ([a-z-]+)", code)) <= set(targets)


@pytest.mark.parametrize("page", NETWORKED)
def test_a_networked_test_runs_the_other_pages(page):
    tests = (CHECKOUT / "tests/python/networked").rglob("test_*.py")
    assert any(f'run_page("{page}"' in test.read_text() for test in tests)
