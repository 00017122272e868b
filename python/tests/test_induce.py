import pickle

import pytest
import ruleout

FAMILY = """parent(a,b). parent(b,c). parent(c,d). parent(e,b).
grandparent(a,c). grandparent(b,d). grandparent(e,c)."""
OTHERS = "parent(x,y). parent(y,z)."


def test_a_program_is_learned_saved_and_applied(tmp_path):
    result = ruleout.induce(text=FAMILY, target="grandparent/2")
    assert (result.program, result.size, result.smallest) == (
        "grandparent(A,B) :- parent(A,C), parent(C,B).\n",
        3,
        True,
    )
    result.save(tmp_path / "model.json")
    for program in [result, ruleout.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(result))]:
        assert program.predict(text=OTHERS) == ["grandparent(x,z)"]


def test_the_sql_export_runs_in_duckdb():
    duckdb = pytest.importorskip("duckdb")
    pairs = [(start, end) for start in range(7) for end in range(start + 1, 7)]
    facts = "".join(f"{'road' if start % 2 else 'rail'}(n{start},n{start + 1})." for start in range(6))
    result = ruleout.induce(
        text=facts + "".join(f"path(n{a},n{b})." for a, b in pairs), target="path", exact=True
    )
    database = duckdb.connect()
    database.execute("CREATE TABLE road AS FROM (VALUES (1, 2), (3, 1)) t(arg1, arg2)")
    database.execute("CREATE TABLE rail AS FROM (VALUES (2, 3)) t(arg1, arg2)")
    assert sorted(database.sql(result.export("sql")).fetchall()) == [
        (a, b) for a in (1, 2, 3) for b in (1, 2, 3)
    ]


def test_errors_spell_options_as_keywords():
    with pytest.raises(ValueError, match='target="grandparent/2"'):
        ruleout.induce(text=FAMILY)
