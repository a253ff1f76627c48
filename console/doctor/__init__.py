"""Can each agent be seen, mended and left for the night?"""
