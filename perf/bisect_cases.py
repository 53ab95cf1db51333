"""The bisections that bisect_speed.py times, each with the changes that it must find."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    python: str
    arguments: str  # those of `leakbench bisect`, after the target
    changes: tuple[str, ...]  # the first release after each
    script: str | None = None  # the target; without one, the reproduction named up to any colon


REPRODUCTIONS = {
    "numpy_roots": Case("3.11", "numpy --from=2.2.0 --to=2.4.6", ("2.4.0", "2.4.1")),
    "numpy_recarray_formats": Case("3.7", "numpy --from=1.15.0 --to=1.17.5", ("1.16.3", "1.16.5")),
    "scipy_cdist": Case(
        "3.9", "scipy --from=1.5.4 --to=1.9.3 --with=numpy==1.21.6", ("1.7.0", "1.7.1")
    ),
    "scipy_shgo_cache": Case(
        "3.11", "scipy --from=1.9.2 --to=1.16.3 --with=numpy==1.26.4", ("1.11.0", "1.16.1")
    ),
    "sklearn_linearsvr:start": Case(
        "3.7", "scikit-learn --from=0.20.0 --to=0.24.2 --with=numpy==1.17.5", ("0.22",)
    ),
    "sklearn_linearsvr:end": Case(
        "3.11", "scikit-learn --from=1.5.0 --to=1.9.1 --with=numpy==2.3.5", ("1.9.1",)
    ),
    "sklearn_liblinear_fit": Case(
        "3.6",
        "scikit-learn --from=0.18 --to=0.20.4 --with=numpy==1.13.3 --with=scipy==0.19.1",
        ("0.19.0",),
    ),
    "pandas_to_json_datetime": Case(
        "3.11", "pandas --from=2.0.0 --to=2.3.3 --with=numpy==1.26.4", ("2.3.3",)
    ),
    "h5py_attr_write": Case(
        "3.11", "h5py --from=3.11.0 --to=3.16.0 --with=numpy==2.3.5", ("3.15.0", "3.16.0")
    ),
    "matplotlib_constrained_layout": Case(
        "3.9", "matplotlib --from=3.4.0 --to=3.8.0 --with=numpy==1.21.6", ("3.5.0", "3.7.2")
    ),
    "tensorboardx_writer_thread": Case(
        "3.7", "tensorboardX --from=1.0 --to=2.6 --with=protobuf<3.21 --with=six", ("1.7",)
    ),
    "tokenizers_bpe_cache": Case(
        "3.11", "tokenizers --from=0.15.0 --to=0.22.1 --metric=peak", ("0.20.4",)
    ),
    "pyarrow_to_pandas": Case(
        "3.11",
        "pyarrow --from=16.0.0 --to=23.0.0 --with=numpy==1.26.4 --with=pandas==2.3.3 --metric=peak",
        ("21.0.0", "22.0.0"),
    ),
}
# With no header to say that a shorter run will do, these are followed for longer.
SCRIPTS = {
    "numpy": Case(
        "3.11",
        "numpy --from=2.3.0 --to=2.4.0",
        ("2.4.0",),
        "import numpy\ndef step(): numpy.roots([2.0, 1.0, -6.0])\n",
    ),
    "pandas": Case(
        "3.11",
        "pandas --from=2.0.0 --to=2.3.3 --with=numpy==1.26.4",
        ("2.3.3",),
        "import pandas\n"
        "days = pandas.DataFrame({'day': pandas.date_range('2021-03-01', periods=9, tz='UTC')})\n"
        "def step(): days.to_json()\n",
    ),
    "scikit-learn": Case(
        "3.11",
        "scikit-learn --from=1.5.0 --to=1.9.1 --with=numpy==2.3.5",
        ("1.9.1",),
        "import numpy, sklearn.svm\n"
        "def step(): sklearn.svm.LinearSVR(tol=10).fit(numpy.eye(80, 2), numpy.ones(80))\n",
    ),
    "tensorflow": Case(
        "3.11",
        "tensorflow --from=2.12.0 --to=2.17.0",
        ("2.15.0",),
        "import numpy, tensorflow as tf\n"
        "model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(1)])\n"
        "def step(): model.predict(numpy.ones((1, 8)), verbose=0)\n",
    ),
}
