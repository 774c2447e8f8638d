#include "daemon/report/stat_report.h"
