from . import analysis as analysis
from . import coding as coding
from . import errors as errors
from . import experiments as experiments
from . import parallel as parallel
from . import plots as plots
from . import stimuli as stimuli
