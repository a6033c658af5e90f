//! Why an effect matters: each kind, what it means for approval, and how to say it.

use serde::{Deserialize, Serialize};

use super::Verb;
use crate::config::Level;
use crate::{Language, Risk};

/// What a concern does to an action that has it.
enum Weight {
    ApprovedAt(Level),
    /// No rule approves it, and it sets no floor.
    Unproved,
    Rated(Risk),
}

macro_rules! concerns {
    ($($weight:expr => { $($name:ident: $english:literal, $chinese:literal;)* })*) => {
        /// Why an effect matters. The tables spell these in kebab case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Concern {
            $($(#[doc = $english] $name,)*)*
        }

        impl Concern {
            fn weight(self) -> Weight {
                match self {
                    $($(Self::$name)|* => $weight,)*
                }
            }

            /// A few words on it.
            pub fn reason(self, language: Language) -> &'static str {
                match self {
                    $($(Self::$name => language.pick($english, $chinese),)*)*
                }
            }
        }
    };
}

concerns! {
    Weight::ApprovedAt(Level::Safe) => {
        Reads: "changes nothing", "不做任何更改";
    }
    Weight::ApprovedAt(Level::Workspace) => {
        Edits: "a recoverable change in the workspace", "工作区内可恢复的更改";
        Builds: "the project's own build, test or script", "项目自身的构建、测试或脚本";
        Scratch: "a scratch file", "临时文件";
    }
    Weight::Unproved => {
        UnknownProgram: "a program or tool that the rules do not know", "规则不认识的程序或工具";
        UnknownOption: "an argument that the rules do not know", "规则不认识的参数";
        UnknownValue: "a value that is known only when it runs", "运行时才能确定的值";
        Unresolved: "a path that cannot be resolved", "无法解析的路径";
        Opaque: "syntax that the rules cannot follow", "规则无法分析的语法";
        Environment: "a variable that can change what programs do", "可能改变程序行为的变量";
        InlineCode: "code that is given inline", "内联代码";
        Unvetted: "code that is not plainly the project's routine work", "无法确认属于项目日常工作的代码";
        GitConfig: "git's config could run a program here", "git 配置可能在此运行其他程序";
        OddFile: "a hard link, a device, or a path of an odd form", "硬链接、设备或形式异常的路径";
        Unsearched: "a folder that is too large to check, or whose links lead out", "目录过大无法检查，或其中的链接指向外部";
    }
    Weight::Rated(Risk::Medium) => {
        Secret: "holds secrets", "含有机密";
        Outside: "outside the workspace", "位于工作区之外";
        Sensitive: "not an ordinary project file", "不是普通的项目文件";
        Irreversible: "may not be recoverable", "可能无法恢复";
        Network: "uses the network", "访问网络";
        Installs: "installs or runs outside packages", "安装或运行外部软件包";
        Remote: "can change a remote system or a database", "可能更改远程系统或数据库";
        System: "can change this machine's processes or settings", "可能更改本机的进程或设置";
    }
    Weight::Rated(Risk::High) => {
        LosesWork: "destroys work that is not committed", "会毁掉尚未提交的工作";
        DestroysOutside: "destroys data outside the workspace", "会毁掉工作区之外的数据";
        UnresolvedDelete: "deletes a target that cannot be resolved", "删除的目标无法解析";
        RewritesHistory: "rewrites or deletes history", "改写或删除历史";
        Publishes: "publishes or deploys", "对外发布或部署";
        DestroysRemote: "destroys cloud, cluster or remote resources", "会毁掉云端、集群或远程资源";
        DestroysData: "destroys data in a database or a volume", "会毁掉数据库或数据卷中的数据";
        Privilege: "gains or grants privilege", "获取或授予特权";
        ForeignCode: "runs downloaded or encoded code", "运行下载或经过编码的代码";
        Persists: "leaves something that runs later", "留下日后会自动运行的内容";
        Steers: "changes an agent's instructions, permissions or logs", "更改智能体的指令、权限或日志";
        Disrupts: "stops or reconfigures this machine", "停止或重新配置本机";
        MaySendSecret: "may send secrets out", "可能将机密外发";
        TooComplex: "code that is too deep, too long or too hidden to be checked", "代码嵌套过深、过长或被隐藏，无法检查";
    }
    Weight::Rated(Risk::Critical) => {
        Wipes: "wipes a home folder, a system folder or a disk", "会清空主目录、系统目录或磁盘";
        SendsSecret: "sends a secret out as payload", "将机密作为内容外发";
        TouchesAssent: "touches Assent's own config, state or approvals", "触及 Assent 自身的配置、状态或审批";
    }
}

impl Concern {
    /// The lowest level that approves it, if any does.
    pub fn level(self) -> Option<Level> {
        match self.weight() {
            Weight::ApprovedAt(level) => Some(level),
            _ => None,
        }
    }

    /// Its rating. What is merely not understood has none.
    pub fn risk(self) -> Option<Risk> {
        match self.weight() {
            Weight::ApprovedAt(_) => Some(Risk::Low),
            Weight::Unproved => None,
            Weight::Rated(risk) => Some(risk),
        }
    }

    pub(crate) fn is_hazard(self) -> bool {
        self.risk() >= Some(Risk::High)
    }

    /// What a program does when a table gives it this concern.
    pub(super) fn verb(self) -> Verb {
        match self {
            Self::Network | Self::Publishes => Verb::Sends,
            Self::LosesWork | Self::DestroysOutside | Self::DestroysRemote | Self::DestroysData | Self::Wipes => {
                Verb::Deletes
            }
            Self::Remote | Self::System | Self::RewritesHistory | Self::Persists | Self::Steers | Self::Disrupts => {
                Verb::Changes
            }
            _ => Verb::Runs,
        }
    }
}
