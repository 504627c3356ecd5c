import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import hdloom


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")  # That of the array API.
def test_passes_scikit_learns_checks():
    results = check_estimator(hdloom.HDClassifier(dim=512))
    assert sum(result["status"] == "passed" for result in results) > 40


def test_works_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), hdloom.HDClassifier())
    search = GridSearchCV(pipeline, {"hdclassifier__dim": [4, 1024]}, cv=3)
    search.fit(*load_wine(return_X_y=True))
    assert search.best_params_ == {"hdclassifier__dim": 1024}
    assert search.best_score_ > 0.9


def test_a_dataframes_columns_are_found_again_in_a_table(tmp_path):
    x, y = load_wine(return_X_y=True, as_frame=True)
    fitted = hdloom.HDClassifier().fit(x, y)
    x[x.columns[::-1]].to_csv(tmp_path / "t.csv")
    assert fitted.model_.predict(tmp_path / "t.csv").tolist() == fitted.predict(x).tolist()


def test_a_dataframes_columns_may_come_in_any_order():
    x, y = load_wine(return_X_y=True, as_frame=True)
    for model in (
        hdloom.HDClassifier().fit(x, y).model_,
        hdloom.train(hdloom.Dataset.from_arrays(x, y)),
    ):
        assert model.predict(x[x.columns[::-1]]).tolist() == model.predict(x.to_numpy()).tolist()
        with pytest.raises(hdloom.InputError, match="needs a column 'ash'"):
            model.predict(x.rename(columns={"ash": "soot"}))


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_any_random_state(digits, state):
    x, y = digits[0].x[:300], digits[0].labels[:300]
    assert hdloom.HDClassifier(dim=256, random_state=state).fit(x, y).score(x, y) > 0.9
