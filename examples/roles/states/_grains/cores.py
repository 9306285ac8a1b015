import os


def cores():
    return {"cores": os.cpu_count()}
