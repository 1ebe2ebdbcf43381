"""The kinds of slip that a student is told of. None of the words gives the corrected code away."""

from enum import Enum


class Slip(Enum):
    """`words` complete a sentence that starts with a function's name or with "This line"."""

    # Loops
    LOOP_STOPS_SHORT = (
        "has a loop that stops one short",
        "Write down the last value that the loop takes, and the last one that it needs.",
    )
    LOOP_RUNS_OVER = (
        "has a loop that goes one too far",
        "Write down the last value that the loop takes, and the last one that it needs.",
    )
    LOOP_START = (
        "has a loop that starts in the wrong place",
        "Write down the first value that the loop takes, and the first one that it needs.",
    )
    LOOP_VALUES = (
        "loops over the wrong thing",
        "Should the loop's variable hold each item, or each position? And in which order?",
    )
    CHARACTERS = (
        "loops over a text's single characters",
        "Print the loop's variable. Is that the piece of the text that you need?",
    )
    NOT_UPDATED = (
        "compares with a value that its loop never updates",
        "What should this variable hold once the comparison has been true?",
    )
    LOOP_EXIT = "leaves a loop at the wrong time", "When is the loop's work done?"
    ENDLESS_LOOP = (
        "has a loop that does not finish in time",
        "Follow the example by hand. What should make this loop end, and does that happen?",
    )
    NO_PROGRESS = (
        "has a loop that never gets closer to its end",
        "Which variable in its condition should change, and does that happen in every round?",
    )
    NOTHING_FOUND = (
        "does not allow for a loop that ends without finding anything",
        "What do your variables hold if the loop never reaches its `break`?",
    )
    PARAMETER_REUSED = (
        "gives a loop's variable the name of a parameter, whose value is then lost",
        "Which of the two values does the name stand for inside the loop?",
    )
    NOT_REPEATED = "does once what must be repeated", "Is one time always enough?"
    RETURN_IN_LOOP = (
        "returns inside a loop, before the loop is done",
        "`return` ends the function at once. Which rounds of the loop never happen?",
    )
    NOT_RESET = (
        "sets a starting value once, though each round of a loop needs a fresh one",
        "What does the variable still hold when the second round begins?",
    )
    RESET_IN_LOOP = (
        "starts afresh in each round of a loop",
        "What happens to the work of the earlier rounds?",
    )
    OVERWRITES = (
        "replaces a value that it should build up",
        "What happens to the value that the variable had before?",
    )
    CHANGED_IN_LOOP = (
        "changes a collection while it loops over it",
        "When an item goes or comes, the loop loses its place. Which item does it see next?",
    )
    UNWRITTEN_CELLS = (
        "never writes some cells of its result",
        "They still hold what the array was made with. Which cells do your loops reach?",
    )
    # Conditions
    BOUNDARY = (
        "has a comparison that goes wrong when both sides are equal",
        "What should happen exactly on the boundary?",
    )
    COMPARISON = "has the wrong comparison", "Say in words when it should be true."
    IDENTITY = (
        "asks whether two things are the same object, not whether they are equal",
        "Two equal values can still be two objects.",
    )
    NEVER_EQUAL = (
        "compares two things that can never be equal",
        "Print each side, and its type.",
    )
    CONDITION = "has a wrong condition", "Say in words when it should be true."
    EMPTY_INPUT = (
        "does not allow for an empty input",
        "Follow the code with nothing in the input. What should the answer be?",
    )
    ZERO_INPUT = (
        "does not allow for an input of 0",
        "Follow the code with 0. Where does it go wrong?",
    )
    # Statements
    COMPARES = (
        "compares where it should assign",
        "`==` only asks a question, and nothing uses the answer here.",
    )
    RESULT_UNUSED = (
        "works out a value and then drops it",
        "This makes a new value and changes nothing. Where should that value go?",
    )
    IN_PLACE_RESULT = (
        "uses the result of a method that returns `None`",
        "That method changes its object in place. Where is the changed value afterwards?",
    )
    NO_RETURN = (
        "can end without returning the answer",
        "What should happen once this has finished?",
    )
    EARLY_RETURN = (
        "returns too early in one case",
        "Which inputs lead here? Do they need an answer of their own?",
    )
    PRINTS = (
        "prints its answer, but does not return it",
        "`print` only shows a value. Which statement hands it to the caller?",
    )
    RAISES_ANSWER = (
        "raises its answer, as if that were an error",
        "`raise` is for errors. Which statement hands a value to the caller?",
    )
    NOT_RAISED = (
        "has an exception that it never raises",
        "An exception is a value like any other. Which statement makes it stop the call?",
    )
    PRINTS_ERROR = (
        "prints a message where it should raise an exception",
        "The caller cannot tell that something was printed. How does it learn of the error?",
    )
    LOST_IN_SWAP = (
        "loses one of the two values that it swaps",
        "Write down both values after this line. Where is the old one?",
    )
    INDENTATION = (
        "has a statement in the wrong block",
        "How often should it run, and under which condition? Check its indentation.",
    )
    ORDER = "does two steps in the wrong order", "Which of them needs the other to be done?"
    EXTRA_STEP = "does something that it should not", "What does this step do to the example?"
    SWALLOWED = (
        "hides an error behind an `except` that catches everything",
        "Catch only the errors that you expect, and Python will show you the others.",
    )
    # Names and calls
    UNDEFINED = (
        "uses a name that has no value there",
        "Check its spelling, and where it gets its value.",
    )
    MISSING_IMPORT = (
        "uses a name that it never imports",
        "What comes from a library must be imported in the file that you hand in.",
    )
    REBOUND = (
        "is broken by a later line that uses one of its names again",
        "The whole file runs from top to bottom before anything is tested. "
        "Remove that line, or use another name in it.",
    )
    NO_SELF = (
        "uses a local name where it means its object's attribute",
        "A method's own variables are gone when it returns. Where does an object keep its data?",
    )
    MISSING_KEY = (
        "looks up a key that is not there yet",
        "What should happen the first time that a key turns up?",
    )
    KEPT_GLOBAL = (
        "builds on a global variable, which still holds what earlier calls left in it",
        "Call the function twice. Where should each call get its starting value?",
    )
    SHARED_DEFAULT = (
        "changes a default value, which all its calls share",
        "A default is made once, when `def` runs. What does it hold in the second call?",
    )
    SHARED_BY_OBJECTS = (
        "leaves all objects of the class sharing one value",
        "Make two objects and change the first. What does the second one hold then?",
    )
    NOT_STORED = (
        "returns a new value, but does not keep it in its object",
        "Print the object's attribute before and after the call.",
    )
    QUOTED = (
        "has a variable's name in quotes",
        "In quotes, that is just those letters. Which value did you mean?",
    )
    GLOBAL_VARIABLE = (
        "reads a global variable in place of what it is given",
        "Call it with other values. Which of them does this line use?",
    )
    PARAMETER_UNUSED = "never uses one of its parameters", "Where should that value enter?"
    VARIABLE = "uses the wrong variable", "Say in words what each variable here holds."
    NOT_CALLED = (
        "names a method or function without calling it",
        "Without a call, that is the method itself and not its result.",
    )
    BRACKETS = "has the wrong kind of brackets", "Is this a call, or a look-up?"
    FUNCTION = "calls the wrong function or method", "Look up what exactly this one does."
    ARGUMENT = "leaves out an option, or sets it wrongly", "Look up the options of this call."
    SWAPPED = "has two things the wrong way round", "Say in words what belongs in each place."
    # Values
    OFF_BY_ONE = "is off by one", "Work out the smallest example by hand, and compare."
    CONSTANT = "has a wrong constant", "Where does this value come from?"
    OPERATOR = "uses the wrong operator", "Work this out by hand for the example."
    DIVISION = "uses the wrong kind of division", "Should the result be a whole number?"
    GROUPING = "groups a calculation wrongly", "Which operation does Python do first here?"
    SIGN = "has a wrong sign", "Should this be positive or negative for the example?"
    EXTRA_TERM = "does too much in a calculation", "What does each part of it stand for?"
    MISSING_TERM = "leaves something out of a calculation", "What else does it depend on?"
    VALUE = "gives the wrong value in one case", "What should the value be when this line runs?"
    TYPE = "has a value of the wrong type", "Print the type of each value here."
    ITEM = (
        "confuses an item with its position, or with what holds it",
        "Print this value. Is it the kind of thing that you meant?",
    )
    BACKWARDS = "puts things in the wrong order", "What should come first?"
    RAW_TEXT = (
        "does not allow for capitals or spaces in a text",
        "Print the text with `repr`. Which differences should not count?",
    )
    # Sequences and arrays
    UNORDERED = "loses the order of its items", "A set does not remember which item came first."
    INDEX = "uses the wrong index", "Print the index and what it picks. Positions start at 0."
    SLICE = (
        "has a slice with a wrong bound",
        "A slice includes its start, but not its end. Print what this one holds.",
    )
    AXIS = "works along the wrong axis", "Print the shape before and after. Which axis should go?"
    SHAPE = "makes an array of the wrong shape", "Print each shape here, and the one you need."
    WHOLE_NUMBERS = (
        "keeps fractions in an array of whole numbers",
        "Print the array's `dtype`. What happens to a fraction that is stored in it?",
    )
    NO_COPY = (
        "changes a value that is shared, not a copy of it",
        "A second name or a view is still the same data. Who else holds it?",
    )

    def __init__(self, words: str, hint: str) -> None:
        self.words = words
        self.hint = hint


def words_for(name: str) -> str:
    """For the `slip` of a finding, which another version may have stored."""
    slip = Slip.__members__.get(name.upper())
    return slip.words if slip else name.replace("_", " ")
