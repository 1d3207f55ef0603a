channels:
- conda-forge
dependencies:
- python=3.11.7
- pip
- pip:
  - mlflow-skinny==3.18.2
  - numba==0.68.1
  - numpy==2.4.6
  - pandas==3.1.2
  - pystemmer==3.1.0
  - regex==2026.12.23
  - safetensors==0.8.0
  - scipy==1.17.1
