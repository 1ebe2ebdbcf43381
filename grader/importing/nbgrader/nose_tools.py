"""The assertions of `nose.tools`, which no longer installs. They are those of `unittest`."""

import unittest

_case = unittest.TestCase()

assert_almost_equal = assert_almost_equals = _case.assertAlmostEqual
assert_count_equal = assert_items_equal = _case.assertCountEqual
assert_dict_equal = _case.assertDictEqual
assert_equal = assert_equals = eq_ = _case.assertEqual
assert_false = _case.assertFalse
assert_greater = _case.assertGreater
assert_greater_equal = _case.assertGreaterEqual
assert_in = _case.assertIn
assert_is = _case.assertIs
assert_is_instance = _case.assertIsInstance
assert_is_none = _case.assertIsNone
assert_is_not = _case.assertIsNot
assert_is_not_none = _case.assertIsNotNone
assert_less = _case.assertLess
assert_less_equal = _case.assertLessEqual
assert_list_equal = _case.assertListEqual
assert_logs = _case.assertLogs
assert_multi_line_equal = _case.assertMultiLineEqual
assert_not_almost_equal = assert_not_almost_equals = _case.assertNotAlmostEqual
assert_not_equal = assert_not_equals = _case.assertNotEqual
assert_not_in = _case.assertNotIn
assert_not_is_instance = _case.assertNotIsInstance
assert_not_regex = _case.assertNotRegex
assert_raises = _case.assertRaises
assert_raises_regex = assert_raises_regexp = _case.assertRaisesRegex
assert_regex = assert_regexp_matches = _case.assertRegex
assert_sequence_equal = _case.assertSequenceEqual
assert_set_equal = _case.assertSetEqual
assert_true = ok_ = _case.assertTrue
assert_tuple_equal = _case.assertTupleEqual
assert_warns = _case.assertWarns
assert_warns_regex = _case.assertWarnsRegex
