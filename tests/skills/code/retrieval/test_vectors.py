import os
import subprocess

import pytest

from stretto.skills.code.errors import NoModel
from stretto.skills.code.index.index import Index
from stretto.skills.code.retrieval.indexes.vectors import embed
from stretto.skills.code.retrieval.search import search
from tests.ops.command import COMMAND
from tests.skills.code.retrieval.shop import FILES

pytestmark = pytest.mark.heavy

QUERY = "post a letter to somebody's inbox"


@pytest.fixture
def index(repo, tmp_path):
    repo.write(FILES)
    index = Index(tmp_path)
    index.update()
    return index


def test_vectors_find_code_that_shares_no_word_with_the_query(index, read):
    assert search([read()], QUERY).hits == []
    embed(index)
    hit = search([read()], QUERY).hits[0]
    assert (hit.symbol, hit.found_by[0]) == ("shop/mailer.py::send_email", "vector")


def test_only_changed_chunks_are_embedded_again(index, repo, read):
    embed(index)
    assert embed(index) == 0
    repo.write({"shop/mailer.py": "# Mail\n\n\n" + FILES["shop/mailer.py"]})
    index.update()
    assert embed(index) == 1  # The file's own; the function has only moved.
    assert search([read()], QUERY).hits[0].start_line == 4


def test_a_model_that_cannot_be_loaded_costs_no_vectors(index, tmp_path):
    embed(index)
    with pytest.raises(NoModel, match="Check STRETTO_EMBED_MODEL"):
        embed(index, str(tmp_path / "missing"))
    assert embed(index) == 0


def test_a_real_cross_encoder_reranks(index, read, monkeypatch):
    monkeypatch.setenv("STRETTO_CODE_RERANK_MODEL", "cross-encoder/ms-marco-MiniLM-L6-v2:int8")
    hit = search([read()], "sending emails", rerank=True).hits[0]
    assert (hit.path, hit.found_by[-1]) == ("shop/mailer.py", "rerank")


def test_a_search_that_asks_for_reranking_fails_without_its_model(index, read, monkeypatch):
    monkeypatch.setenv("STRETTO_CODE_RERANK_MODEL", "./missing")
    with pytest.raises(NoModel, match="STRETTO_CODE_RERANK_MODEL"):
        search([read()], "sending emails", rerank=True)


def test_a_search_fails_if_the_model_has_gone(index, read):
    embed(index)
    with index.writing() as db:
        db.execute("UPDATE search_vectors SET model = './gone'")
    with pytest.raises(NoModel, match="index --rebuild"):
        search([read()], "sending emails")


def test_the_index_command_fails_rather_than_leave_new_code_without_vectors(index, repo, tmp_path):
    embed(index)
    repo.write({"shop/new.py": "def fresh(): ..."})
    command = [*COMMAND, "code", "index", "--repo", tmp_path]
    for model, code in (("./missing", 2), ("none", 0)):
        done = subprocess.run(command, env=os.environ | {"STRETTO_EMBED_MODEL": model})
        assert done.returncode == code
