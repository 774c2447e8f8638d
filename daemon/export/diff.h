#include "daemon/report/diff.h"
