"""What both sides do."""

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_BATCH = 32

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANK = 8
LENGTH = 256
LORA_BATCH = 4
#: A GPU's first steps load its kernels, which would be most of a short run.
LORA_STEPS = {"cpu": 6, "cuda": 40}

PROMPT = "Once upon a time, in a village by the sea, there lived"
NEW_TOKENS = 128
