"""A shift's day in Chinese, mistakes and all, in a browser. The plant is simulated."""

import io

import openpyxl
from playwright.sync_api import expect

from clearwell import simulate
from tests.live.rig import BOD, COD, Clock, running
from tests.live.sources.plant import ZONE
from tests.live.web.browser import PHONE, drop, fits_the_screen, launch, type_fields, visiting
from tests.live.web.pages import PASSWORD, add_person

INPUT, TARGET = "出水COD(mg/L)", "出水五日生化需氧量(mg/L)"
SENSOR = "出水五日生化需氧量"


def click(page, role, name):
    """Every page that is left has fitted the phone."""
    control = page.get_by_role(role, name=name, exact=True).first
    control.wait_for()
    page.wait_for_load_state()
    assert fits_the_screen(page), page.url
    control.click()


def sign_in_after_a_slip(page):
    page.goto("/")
    expect(page.get_by_label("姓名")).to_be_focused()
    type_fields(page, "王工", "记错了的密码")
    expect(page.get_by_role("alert")).to_have_text("姓名或密码不正确。")
    page.get_by_label("密码").fill(PASSWORD)
    click(page, "button", "登录")


def build_sensor(page):
    names = {"Date": "日期", COD: INPUT, BOD: TARGET}
    simulate.laboratory(days=120).select(*names).rename(names).write_excel(book := io.BytesIO(), "化验数据")
    click(page, "link", "新建模型")
    drop(page, "化验日报.xlsx", book.getvalue())
    click(page, "link", "查看数据")
    expect(page.locator("#chart .time").first).to_contain_text("月")
    click(page, "link", "确认测点")
    page.get_by_label(f"出结果时间：{TARGET}").fill("过几天")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“过几天”不是十年以内的时长")
    page.get_by_label(f"出结果时间：{TARGET}").fill("5天")
    page.keyboard.press("Enter")
    page.get_by_label(f"预测 {TARGET}").check()
    page.get_by_label(f"上限：{TARGET}").fill("300")
    page.get_by_text("更多选项").click()
    page.get_by_label("方法").select_option(label="线性回归")
    click(page, "button", "建模并检验")
    expect(page.frame_locator("#report").locator(".verdict")).to_contain_text("平均绝对误差为")
    click(page, "button", "上线")
    expect(page.get_by_text("尚无预测值")).to_be_visible()


def enter_a_result_after_a_slip(page):
    click(page, "link", "录入")
    page.get_by_label("采样日期").fill("2025-05-01")
    page.get_by_label(INPUT).fill("600")
    page.get_by_label(TARGET).fill("3200")
    click(page, "button", "保存")
    expect(page.get_by_role("heading", name="这些数值是否正确？")).to_be_visible()
    expect(page.locator(".queries")).to_contain_text("远高于")
    page.get_by_role("textbox", name=TARGET).fill("320")
    click(page, "button", "保存")
    expect(page.get_by_role("status")).to_have_text("已保存 2 个数值。")


def answer_the_alarm(page):
    click(page, "link", "报警")
    alarm = page.locator(".verdict").filter(has_text=f"{SENSOR}：实测值超过上限")
    alarm.get_by_label("备注").fill("已通知复测")
    alarm.get_by_role("button", name="确认").click()
    expect(alarm.locator(".badge")).to_have_text("已确认")
    alarm.get_by_role("button", name="8 小时").click()
    expect(alarm.locator(".badge")).to_have_text("已搁置")


def make_the_return(page):
    click(page, "link", "排污许可")
    click(page, "link", "限值")
    click(page, "link", "中国，一级A标准")
    page.locator("select[name=COD]").select_option(INPUT)
    click(page, "button", "添加这些限值")
    click(page, "link", "达标预判")
    expect(page.get_by_role("row").filter(has_text="COD 日均值").first.locator(".badge")).to_have_text("超标")
    click(page, "link", "月报")
    click(page, "button", "生成 2025-04 的月报")
    with page.expect_download() as download:
        click(page, "link", "工作簿")
    sheet = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).worksheets[0]
    assert {"COD 日均值", "超标"} <= {cell for row in sheet.values for cell in row}


def test_a_shifts_day_in_chinese_is_read_in_english_after_a_restart(tmp_path):
    clock, phone = Clock("2025-05-06T15:00"), PHONE | {"locale": "zh-CN"}
    with launch() as browser:
        with running(tmp_path, toml=ZONE, clock=clock) as client, visiting(browser, client, phone) as page:
            add_person(client, "王工", "engineer")
            sign_in_after_a_slip(page)
            build_sensor(page)
            enter_a_result_after_a_slip(page)
            client.alarms.look()
            clock.set("2025-05-06T15:05")  # alarms wait a moment for more of an earlier day's results
            answer_the_alarm(page)
            make_the_return(page)
            click(page, "link", "变更记录")
            expect(page.locator("main")).to_contain_text("改为 300。")
            cookies = page.context.cookies()

        with running(tmp_path, toml=ZONE, clock=clock) as client, visiting(browser, client, phone) as page:
            page.context.add_cookies(cookies)
            page.goto("/changes")
            click(page, "link", "English")
            expect(page.locator("main")).to_contain_text("Its upper limit is 300, not none.")
            click(page, "link", "Alarms")
            alarm = page.locator(".verdict").filter(has_text=f"{SENSOR}: measured over its limit")
            expect(alarm.locator(".badge")).to_have_text("Shelved")
            expect(alarm.locator(".comment")).to_contain_text("已通知复测")
