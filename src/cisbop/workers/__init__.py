"""Reading, decoding and describing many pictures on other processes or machines."""
