"""The words that say what a column or row is for. Patterns are matched with `column_names.words`."""

import re
from functools import lru_cache

from clearwell.records.column_names import words


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{pattern})(?: \d+)?$")  # a repeated name ends in a number


_WHEN = (
    r"date|time|datetime|timestamp|date ?/? ?time|time stamp|datum|zeit|uhrzeit|zeitstempel|zeitpunkt|fecha"
    r"|hora|heure|horodatage|horodate|tijd|dt|tm|ts|t stamp"
)
TIME = _whole(
    r"(?:(?:sampl\w*|collect\w*|local|utc|record\w*|reading|log|event|data|obs\w*|start|measure\w*) ?)?"
    rf"(?:{_WHEN})"
    rf"(?: (?:and )?(?:{_WHEN}|utc|gmt|local|sampled|collected|of sampling|of day|[dmyhs]{{2,8}}))*"
    r"|(?:采样|取样|监测|检测|数据|记录|采集|化验|统计)?(?:日期|时间|日期时间|时刻|时间戳)(?: 项目)?"
    r"|项目 日期"
)
DATE_HINT = re.compile(r"(?<!to )\b(?:date|datetime|timestamp|fecha)\b|datum\b|日期")
TIME_HINT = re.compile(r"time|zeit|epoch|时间")
DURATION = re.compile(r"\brun|duration|hours|retention|contact|运行|时长|停留")
SAMPLED = re.compile(r"sampl|collect|activity|phenomenon|observ|采样|取样|probenahme")
MONITORED = re.compile(r"monitor|period|监测")
START = re.compile(r"\b(?:start\w*|begin\w*|from|von)\b|开始|起始")
END = re.compile(r"\b(?:end|ending|to|until|ende|bis)\b|结束|截止")
# Dates of what was done with a result, or of the permit, and not of the sample.
PAPERWORK = re.compile(
    r"report(?!ing period)|analy[sz]|receiv|enter|export|modif|updat|creat|change|approv|publish|retriev"
    r"|download|submi|\b(?:due|anl|prep\w*|limit|permit|detection|resolution)\b|报告|分析|录入|上传|更新"
)
PARTS = {
    "year": _whole(r"year|yr|yyyy|jahr|año|ano|année|jaar|年份?|年度"),
    "month": _whole(r"month|mon|mo|monat|mes|mois|maand|年?月份?"),
    "week": _whole(r"week(?: no| number)?|wk|kw|(?:kalender)?woche|semaine|semana|周次?"),
    "day": _whole(r"day|dd|dy|day of month|tag|d[ií]a|jour|dag|日"),
    "day of year": _whole(r"doy|day ?of ?year|julian(?: day| date)?|jday|yday"),
    "hour": _whole(r"hour|hr|hh|hour of day|hour ending|stunde|时|小时"),
    "minute": _whole(r"minute|min|分|分钟"),
    "second": _whole(r"second|sec|秒"),
}
IDENTIFIER = _whole(
    r"(?:\w+ )?id|(?:sample|record|row|serial|line|lab|run|site|station|s|sr|sl|lfd) ?(?:id|no|nr|num|number)"
    r"|rep|replicate|index|idx|row|recno|unnamed|index level|序号|\w{0,4}编号|行号"
)
COUNTER = _whole(r"no|nr|n|num|number|record|sample|run|obs|day|step|t|i|")  # where the values count up
SUMMARY = re.compile(
    r"^(?:(?:monthly|daily|weekly|annual|yearly|grand|sub) ?)?(?:totals?|sum|summe|average|avg|mean|median"
    r"|mittel\w*|max(?:imum)?|min(?:imum)?|std ?(?:dev\w*)?|sd|stdev|count|(?:permit )?limit|media|promedio"
    r"|moyenne|gemiddeld\w*)$"
    r"|^.{0,3}(?:合计|总计|小计|累计|平均|均值|最大|最小|最高|最低|标准|限值)"
)
SUMMARY_SHEET = re.compile(r"summary|totals?\b|averages?\b|statistics|overview|übersicht|汇总|统计")
PLACE = re.compile(
    r"\b(?:in|out|inf|eff|influent|effluent|inlet|outlet|raw|final|finished|treated|zulauf|ablauf|entrada|salida"
    r"|entrée|sortie)\b|进水|出水|进口|出口|原水|出厂水"
)
STREAM = re.compile(r"\b(?:inf|eff|influent|effluent|inlet|outlet|outfall|zulauf|ablauf)\b|进水|出水|排口")

# A database gives one thing several columns, as in "parameter_code" and "parameter_desc".
_CODE = r"id|identifier|code|cd|notation|index|no|nr|nmbr|number"
_FORM = rf"(?: ?(?:{_CODE}|name|nm|label|pref|desc|description|definition|short|text|tx|path))*"
CODED = re.compile(rf"\b(?:{_CODE})$|编码|编号")
TAG = _whole(
    r"(?:result |observed )?(?:tag|point|variable|var|parameter|param|parm|analyte|determinand|characteristic"
    r"|property|substance|signal|sensor|channel|item|metric|measurement|test|pollutant|constituent|node"
    r"|component|compound|chemical)s?"
    rf"{_FORM}|name|key|measure|messstelle|paramètre|parámetro"
    r"|(?:监测|检测|分析)?(?:项目|因子|指标|参数|变量|标签|位号|测点|污染物)(?:名称?|编码)?|点名|名称"
)
SITE = _whole(
    r"(?:(?:sampl\w*|monitoring|external|discharge|sys) ?)*"
    rf"(?:site|station|loc(?:ation)?|plant|point|stream|outfall|works|facility|perm feature){_FORM}"
    rf"|(?:npdes|(?:npdes |external )?permit) (?:{_CODE})"
    r"|(?:采样|取样|监测)?(?:点位?|地点|位置|站点|排口|排放口|断面)(?:名称)?|厂名"
)
# What makes two results for one parameter two measurements: a mean and a maximum, or total and dissolved.
_OF_SAMPLE = r"(?:(?:result|sampl\w*|activity|method) )*"
STATISTIC = _whole(rf"{_OF_SAMPLE}(?:statistic|statistical base(?: type)?|calculated method){_FORM}")
FACET = re.compile(
    rf"{STATISTIC.pattern}|^{_OF_SAMPLE}(?:fraction|speciation|media|medium|matrix|material type){_FORM}$"
)
SAMPLE_TYPE = _whole(rf"(?:activity|sampl\w*|collection|qc) ?(?:type|kind){_FORM}|probenart|样品类型")
DEPTH = re.compile(r"\b(?:sampl\w*|activity) depth|采样深度")
BASIN = _whole(r"(?:tank|basin|reactor|train|line|filter|becken)(?: no| nr| id| number)?|\w{0,3}池号")
MACHINES = re.compile(
    r"\b(?:pumps|blowers|filters|wells|tanks|basins|pumpen|pompes|bombas)\b|\bin (?:service|use)\b|泵号"
)
VALUE = _whole(
    r"(?:(?:measured|measurement|reported|observed|result|reading|numeric|final|tag|var|float|data|dmr) ?)?"
    r"(?:value|val|result|reading)(?: (?:measure|value|va|nmbr|numeric|standard units))*"
    r"|wert|messwert|ergebnis|valor|resultado|valeur|résultat|concentration"
    r"|(?:监测|检测|测量|分析|实时|数)?(?:值|结果)|浓度"
)
RESULT_HINT = re.compile(r"result|value|entry|reported|ergebnis|结果")
OTHER_VALUE = re.compile(r"standard|\b(?:min|max|previous|last|target|expected|spec|true|raw)")
UNIT = _whole(r"(?:\w+ )?units?|uom|einheit|unidad|unité|(?:计量)?单位")
UNIT_HINT = re.compile(rf"\bunits?\b|{UNIT.pattern}")
DETECTION_LIMIT = re.compile(
    r"\b(?:detection|quantitation|reporting) limit|^(?:mdl|lod|loq|rpt lev va)$|检出限"
)
ASIDE = re.compile(r"limit|depth|height|altitude|elevation|accuracy|precision|area|effort|duration|size")
# What may differ between two samples of one thing.
REMARK = re.compile(
    r"remark|comment|note|bemerkung|operator|analyst|sampler|technician|initials|weather|batch|bottle|dilution"
    r"|\b(?:by|user|tech|rep|replicate|dup|duplicate)\b|备注|说明|人|天气|平行"
)
# `words` cannot tell "OPCQuality" from "CODin", and splits both after the capitals.
# Names under which even a plain number, or yes and no, is a verdict on a reading.
_VERDICT = (
    r"(?:opc )?quality|opcq uality|qualit[äé]t?|qualifiers?|qual|qc|validity|(?:is )?valid"
    r"|questionable|status ?code|data ?integrity|state of value|^(?:is )?good$"
)
VERDICT = re.compile(rf"\b(?:{_VERDICT})(?: code| flag| detail)?(?: \d+)?$|质量码?$|有效性$")
STATUS = re.compile(
    rf"\b(?:{_VERDICT}|status|state|flags?|detection condition)\b(?: code)?"
    r"|(?:数据)?(?:状态|标记|标识|标志|质量码?$|有效性$)"
)
# Words of a status's name that say only that it is the result's own.
OF_THE_RESULT = re.compile(
    r"data|opc|ua|result|measure|value|val|sample|row|dmr|lab|approval|remark|detail|of|identifier|notation|text|tx"
)


@lru_cache(maxsize=16384)
def name_matches(name: str, *patterns: re.Pattern[str]) -> bool:
    """Whether any of them does."""
    return any(pattern.search(words(name)) for pattern in patterns)
