from collections import Counter


class Shelf:
    def __init__(self, titles):
        self.copies = Counter(titles)

    def __len__(self):
        return self.copies.total()

    def lend(self, title, today):
        if not self.copies[title]:
            raise KeyError(f"{title} is out")
        self.copies[title] -= 1
        return today + 3 * 7
