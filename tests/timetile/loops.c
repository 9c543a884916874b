#include "../support/fixtures.h"
