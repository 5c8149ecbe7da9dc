import pandas
import pytest

from bohm import read_matrix
from bohm.errors import BohmError


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "m.csv").write_text(text)
        return read_matrix(tmp_path / "m.csv", **options)

    return write_and_read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("problem,model,passed\n02,b,1\n02,a,0\n1,b,0\n3,a,1\n3,b,1\n3,b,1\n", {}),
        ("Question ID,Model,Correct,note\n02,b,yes,x\n02,a,no,x\n1,b,no,x\n1,a,,x\n3,a,yes,x\n3,b,yes,x\n", {}),
        ("problem,b,a\n02,1,0\n1,0,\n3,1,1\n", {}),
        ("problem,b,remarks,a\n02,1,seen,0\n1,0,,\n3,1,hard one,1\n", {}),
        (",b,a\n02,1,0\n1,0,NA\n3,1,1\n", {}),
        ("qid,b,a\n02,0.9,0.1\n1,0.2,\n3,0.5,1\n", {"threshold": 0.5}),
        ("q,m,ok\n02,b,1\n02,a,0\n1,b,0\n3,a,1\n3,b,1\n", {"columns": {"problem": "q", "model": "m", "passed": "ok"}}),
    ],
)
def test_long_and_wide_matrices_agree_and_a_gap_is_unknown(read, text, options):
    matrix = read(text, **options)
    assert (matrix.problems, matrix.models, matrix.context) == (("02", "1", "3"), ("b", "a"), None)
    assert matrix.passed.tolist() == [[True, False], [False, False], [True, True]]
    assert matrix.known.tolist() == [[True, True], [True, False], [True, True]]


def test_scores_need_no_threshold_and_repeats_count_as_their_mean(read):
    matrix = read("problem,model,trial,score\n1,a,0,0.5\n1,a,1,1\n1,a,1,1\n1,b,0,1\n2,b,0,0\n")
    assert matrix.scores[matrix.known].tolist() == [0.75, 1, 0]
    assert matrix.passed.tolist() == [[False, True], [False, False]]


def test_a_frame_without_problem_ids_numbers_its_rows():
    matrix = read_matrix(pandas.DataFrame({"a": [1, 0, 1], 7: [False, True, True]}))
    assert (matrix.problems, matrix.models, matrix.passed.sum()) == (("0", "1", "2"), ("a", "7"), 4)


def test_benchmarks_keep_their_problems_apart(read):
    text = "benchmark,problem,a,b\nx,1,1,0\ny,1,0,1\n"
    assert (read(text).problems, read(text).context) == (("x/1", "y/1"), ("x", "y"))
    assert read(text, columns={"context": "benchmark"}).context == ("x", "y")
    assert read(text, benchmark="y").passed.tolist() == [[False, True]]
    with pytest.raises(BohmError, match="no outcomes for benchmark 'z'"):
        read(text, benchmark="z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem,model,passed\n1,a,1\n1,b,1\n1,a,0\n", "line 2 gives 'a' 1 on problem '1', and line 4"),
        ("problem,model,passed\n1,a,1\n2,a,1\n3,A,0\n", "line 4: model is 'A', but 'a'"),
        ("problem,model,passed\n1,a,7\n", "line 2.*--threshold"),
        ("problem,model,grade\n1,a,1\n", "--column passed=NAME"),
        ("model,passed\na,1\n", "--column problem=NAME"),
        ("problem,model,correct,score\n1,a,1,0\n", "could be correct or score"),
        ("problem,a,b\n1,1,1\n2,1,0\nTotal,2,1\n", "line 4, column 'a': the outcome is '2'"),
        ("problem\n1\n", "no column of outcomes"),
        ("problem,a,a\n1,1,1\n", "2 columns named 'a'"),
        ("problem,a,,b\n1,1,1,0\n", "line 2: column 3 has no name"),
        ("problem,subject,a\n1,law,1\n", "context=NAME"),
    ],
)
def test_a_doubtful_matrix_is_refused(read, text, message):
    with pytest.raises(BohmError, match=message):
        read(text)


def test_a_real_matrix_has_its_published_size_and_rates(shared_data):
    matrix = read_matrix(shared_data / "matrices" / "livecodebench_v5.csv.gz")
    rates = matrix.passed.mean(axis=0)
    assert (matrix.passed.shape, matrix.known.all(), len(set(matrix.context))) == ((880, 19), True, 3)
    assert (rates.min(), rates.max()) == pytest.approx((0.227, 0.832), abs=1e-3)
