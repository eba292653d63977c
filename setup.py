import runpy
from pathlib import Path

from setuptools import find_packages, setup

FORMATS = [
    "javaproperties>=0.8,<1",
    "markdown-it-py>=4.4,<5",
    "mdit-py-plugins>=0.8,<1",
    "openstep-plist>=0.5,<1",
    "webencodings>=0.5.1,<1",
]
SERVER = [
    "fastapi>=0.168,<1",
    "prometheus-client>=0.27,<1",
    "pydantic>=2,<3",
    "python-multipart>=0.0.37,<1",
    "rapidfuzz>=4,<5",
    "standardwebhooks>=1.4,<2",
    "starlette>=1,<2",
    "uvicorn>=0.58,<1",
    "watchfiles>=1.1,<2",
]

setup(
    name="seq2seq-online",
    version=runpy.run_path("seq2seq_online/version.py")["__version__"],
    description="Machine translation that learns from each correction, as one SavedModel",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=["seq2seq_online*"]),
    package_data={
        "seq2seq_online": ["recipes/**/*.yaml", "py.typed"],  # recipes links to configs/
        "seq2seq_online.memory": ["gate.json"],
        "seq2seq_online.server": ["page/*"],
    },
    install_requires=[
        "tensorflow>=2.22,<2.23",  # tensorflow-text is built against one minor version
        "tensorflow-text>=2.22,<2.23",
        "keras>=3.16,<4",
        "sacrebleu>=2.6,<3",
        "absl-py>=2.3,<3",
        "babel>=2.19,<3",
        "google-re2>=1.1,<2",  # so that Python reads the same patterns as the graph
        "httpx2>=2,<3",  # the errors that huggingface_hub lets through
        "huggingface_hub>=2.8,<3",
        "langcodes>=3.5,<4",
        "lxml>=6.1,<7",
        "matplotlib>=3.9,<4",
        "ml_dtypes>=0.5,<1",
        "numpy>=2,<3",
        "protobuf>=5",  # to rewrite SentencePiece models; TensorFlow sets the upper limit
        "pyyaml>=6,<7",
        "safetensors>=0.8,<1",
        "sentencepiece>=0.2.3,<0.3",
        "tqdm>=4.66,<5",
        "wrapt>=1.14,<3",
    ],
    extras_require={
        "formats": FORMATS,
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "server": [*SERVER, *FORMATS],
        "serving": ["tensorflow-serving-api>=2.21,<3"],
        "dev": [
            *FORMATS,
            *SERVER,
            "axe-playwright-python~=0.1.8",  # carries axe-core, so the tests need no network
            "docutils~=0.23",  # this and two other parsers judge benchmarks/catalogues.py
            "html5lib~=1.1",  # the tests' second reader of HTML
            "import-linter~=2.18",
            "modernmt~=1.5",
            "mypy~=2.5.0",
            "playwright~=1.66",
            "polib>=1.2,<2",  # the tests' second reader of PO files
            "pyicumessageformat~=1.0",
            "pytest~=9.2",
            "pytest-xdist~=3.9",
            "ruff~=0.17.8",
            "setuptools>=77",  # a test builds the wheel without the network
            "tensorflow-serving-api>=2.21,<3",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
    entry_points={"console_scripts": ["seq2seq-online=seq2seq_online.cli:main"]},
)
