# What a job imports under `--sdm conda`. Jobs take ethomine and Snakemake themselves from the
# installation that started the run, so that rules, scripts and library always match.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - altair>=6.3
  - charset-normalizer>=3.4
  - click>=8.2
  - filelock>=3.16
  - jinja2>=3.1
  - markupsafe>=3
  - minisom>=2.3
  - netcdf4>=1.7
  - networkx>=3.7
  - numba>=0.63
  - numpy>=2.3
  - pandas>=3
  - platformdirs>=4
  - pooch>=1.9
  - psutil>=7
  - py-xgboost >=3 cpu*
  - pyarrow>=22
  - pydantic>=2.12
  - pyproj>=3.7
  - pyyaml>=6
  - rdata>=1
  - requests>=2.32
  - scikit-learn>=1.9
  - scipy>=1.18
  - shapely>=2.1
  - threadpoolctl>=3.5
  - urllib3>=2
  # The extra gis. The extra deep is among the pip packages.
  - pyogrio>=0.11
  - rasterio>=1.4
  - pip
  - pip: # conda-forge has no build of these for this Python.
      - jax>=0.10
      - optax>=0.2.4
      - py7zr>=1
      - pydivsufsort>=0.0.18
      - pyfive>=1.3.1,<1.4
      - python-calamine>=0.5
      - python-crfsuite>=0.9.12
      - vl-convert-python>=1.9,<2
