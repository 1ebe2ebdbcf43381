def count_words(text):
    counts = {}
    for word in sorted(text.split()):
        counts[word.lower()] = counts.get(word.lower(), 0) + 1
    return counts
