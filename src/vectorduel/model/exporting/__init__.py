"""A model as one ONNX graph, from raw text to answers."""
