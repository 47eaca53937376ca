"""Run the OSA model in ONNX Runtime."""
