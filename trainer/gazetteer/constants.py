"""Log odds that a name means a place. `python -m trainer.gazetteer.fit` prints these."""

from streamgeo.models.lm.tables import Blend

STARTER_BLEND = Blend()
STARTER_CALIBRATION = [[0.0, 10.0], [0.0, 10.0]]

WEIGHTS = {
    "log_population": 0.74,
    "log_name_count": 0.38,
    "log_country_detail": 0.6,
    "county": 0.88,
    "state": 1.12,
    "country": -0.39,
    "base": -4.06,
    "alternate": -1.94,
    "log_frequency_if_rare": -0.74,
    "log_frequency_if_common": -0.6,
    "shortness": -0.45,
    "several_words": -1.31,
    "code": -2.71,
    "state_code": 3.1,
    "tag": 3.35,
    "capital": 2.52,
    "opening_capital": 1.29,
    "after_cue": 2.05,
    "after_comma": 2.57,
    "in_longer_name": -0.62,
    "in_longer_word": -1.64,
    "code_in_capitals": 2.01,
    "code_after_comma": 4.4,
}
