// The loops that the blocks' templates call. They know nothing of any model: the statements come
// from Brian2.
#pragma once
#include "delays.h"
#include "exact_sum.h"
#include "exponentials.h"
#include "functions.h"
#include "gate.h"
#include "interleaved.h"
#include "maths.h"
#include "pairs.h"
#include "rows.h"
#include "tables.h"
#include "units.h"
