def conv_output_size(n, kernel, stride=1, padding=0):
    raise NotImplementedError


def conv_output_shape(input_shape, n_filters, kernel, stride=1, padding=0):
    raise NotImplementedError


def min_padding(n, kernel, stride):
    raise NotImplementedError


def receptive_field_size(kernel, channels):
    raise NotImplementedError


def conv_parameter_count(kernel, channels, n_filters):
    raise NotImplementedError
